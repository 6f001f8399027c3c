from pgclust.cli import main

main()
