"""Uploading a run's model and card to the Hugging Face Hub."""

from pathlib import Path

from huggingface_hub import CommitOperationAdd, HfApi
from huggingface_hub.errors import HfHubHTTPError, HFValidationError, LocalTokenNotFoundError

from sumlab.base.errors import UserError
from sumlab.base.filenames import MODEL, MODEL_CARD
from sumlab.runs.card import format_model_card
from sumlab.runs.directory import RunDirectory
from sumlab.runs.inputs import list_model_files


def push_run(run: str | Path, repository: str, public: bool = False, overwrite: bool = False) -> str:
    """Upload the model's own files and a new card, and return the commit's URL. No example or prediction is sent."""
    directory = RunDirectory(Path(run).expanduser())
    model_directory = directory.path / MODEL
    if not (directory.finished and model_directory.is_dir()):
        raise UserError(f"{run} is not the directory of a finished run with a model")
    operations = [
        CommitOperationAdd(MODEL_CARD, format_model_card(directory, directory.evaluation).encode()),
        *(CommitOperationAdd(name, path) for name, path in list_model_files(model_directory).items()),
    ]
    api = HfApi()
    try:
        repository = api.create_repo(repository, private=not public, exist_ok=True).repo_id
        info = api.model_info(repository)
        if not public and not info.private:
            raise UserError(f"{repository} exists and is public; pass --public, or choose another repository")
        existing_names = {sibling.rfilename for sibling in info.siblings or ()}
        if not overwrite and (conflicts := existing_names & {operation.path_in_repo for operation in operations}):
            raise UserError(f"{repository} already has {min(conflicts)}; pass --overwrite to replace its files")
        return api.create_commit(repository, operations, commit_message="Upload a sumlab model").commit_url
    except (HfHubHTTPError, HFValidationError, LocalTokenNotFoundError) as error:
        cause = " ".join(str(error).split())
        raise UserError(f"cannot push to {repository} ({cause}); check the name, and run `hf auth login`") from None
