import pytest

from sumlab.train.stage import Stage


@pytest.fixture
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def trained_stages(monkeypatch):
    """The names of the stages that were trained, as opposed to reused."""
    names, run_training = [], Stage.run_training

    def record_stage(stage, *arguments):
        names.append(stage.log.stage)
        return run_training(stage, *arguments)

    monkeypatch.setattr(Stage, "run_training", record_stage)
    return names
