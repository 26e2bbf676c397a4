import shutil

import pytest

from hosts import BUILD, ROOT, output_of


@pytest.fixture(scope="session")
def tarball(tmp_path_factory):
    """Unpacked, in a folder whose name has a space."""
    folder = tmp_path_factory.mktemp("tarball")
    output_of("cpack", "-G", "TGZ", "-B", folder, cwd=BUILD)
    (archive,) = folder.glob("*.tar.gz")
    (folder / "unpacked").mkdir()
    output_of("tar", "-xf", archive, cwd=folder / "unpacked")
    (top,) = (folder / "unpacked").iterdir()
    return top.rename(folder / "moved here")


@pytest.fixture(scope="session")
def git_url(tmp_path_factory):
    """A repository of the files as they are now, committed or not."""
    folder = tmp_path_factory.mktemp("repository")
    listed = output_of("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in filter(lambda name: (ROOT / name).exists(), listed.splitlines()):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    author = ("-c", "user.name=Test", "-c", "user.email=test@example.com")
    for command in ("init", "-b", "main"), ("add", "."), (*author, "commit", "-m", "Test"):
        output_of("git", *command, cwd=folder)
    return folder.as_uri()
