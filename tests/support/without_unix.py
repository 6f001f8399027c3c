"""`python without_unix.py CODE [ARGUMENT ...]` runs the code without the parts of Python that Windows lacks."""

import importlib
import os
import signal
import sys

# These choose their ways by the system's name, which stays the same, so they load while Unix is still there.
LOADED_FIRST = "asyncio multiprocessing.pool numpy platformdirs subprocess threadpoolctl"
MODULES = "fcntl grp pty pwd resource syslog termios tty"
ATTRIBUTES = {
    os: """chown fchown fork forkpty getegid geteuid getgid getgrouplist getgroups getloadavg getpgid getuid killpg
           mkfifo nice pread pwrite register_at_fork sched_getaffinity setegid seteuid setgid setsid setuid statvfs
           sysconf uname wait4 O_CLOEXEC O_NOFOLLOW O_NONBLOCK""",
    signal: """alarm pause pthread_kill pthread_sigmask setitimer siginterrupt sigwait SIG_BLOCK SIG_SETMASK SIGALRM
               SIGBUS SIGCHLD SIGHUP SIGKILL SIGPIPE SIGQUIT SIGUSR1 SIGUSR2 SIGWINCH""",
}

if __name__ == "__main__":
    for name in LOADED_FIRST.split():
        importlib.import_module(name)
    sys.modules.update(dict.fromkeys(MODULES.split()))
    for module, names in ATTRIBUTES.items():
        for name in names.split():
            vars(module).pop(name, None)
    exec(sys.argv.pop(1), {"__name__": "__main__"})
