"""A Django project in a folder of its own. It runs in a child process, as Django is set up once for a process."""

import os
import subprocess
import sys

from psycopg.conninfo import conninfo_to_dict

from installations import ROOT


def run_django(folder, dsn, code):
    """Run the code with Django set up for that database, and for the app in `folder / "shops"`."""
    options = conninfo_to_dict(dsn)
    database = {"ENGINE": "django.db.backends.postgresql", "NAME": options.pop("dbname"), "OPTIONS": options}
    settings = {
        "DATABASES": {"default": database},
        "INSTALLED_APPS": ["shops"],
        "DEFAULT_AUTO_FIELD": "django.db.models.AutoField",
    }
    (folder / "shops").mkdir(exist_ok=True)
    (folder / "shops" / "__init__.py").touch()
    (folder / "settings.py").write_text("".join(f"{name} = {value!r}\n" for name, value in settings.items()))
    env = os.environ | {
        "DJANGO_SETTINGS_MODULE": "settings",
        "PYTHONPATH": os.pathsep.join(map(str, [folder, ROOT / "client", ROOT / "plpython"])),
    }
    command = [sys.executable, "-c", f"import django; django.setup()\n{code}"]
    done = subprocess.run(command, env=env, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
