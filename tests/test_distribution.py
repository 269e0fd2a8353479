import os
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_a_wheel_carries_its_configs_and_the_sample(tmp_path):
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, ROOT], check=True)
    [wheel] = tmp_path.glob("*.whl")
    zipfile.ZipFile(wheel).extractall(tmp_path / "site")
    script = (
        "import sumlab; from sumlab.base.files import SHIPPED_DIRECTORY;"
        "run = sumlab.run('sentmask/smoke', 'extractor.name=lead', 'abstractor=null');"
        "print(SHIPPED_DIRECTORY, len(run.predictions))"
    )
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=environment, text=True)
    assert printed.split() == [str(tmp_path / "site/sumlab/shipped"), "5"]
