import pytest

from tests.support.world import PROJECT, write


@pytest.fixture
def back_up(world):
    world.write({"scripts/backup-repos": (PROJECT / "scripts/backup-repos").read_bytes()})
    world.script(["scripts/backup-repos", "--skip", "*/vendor", "~/src", "~/src/backups"])
    return world.run


def restored_commits(world, repo):
    commits = set()
    for number, bundle in enumerate(world.home.glob("src/backups/**/*.bundle")):
        repo.git("clone", "-q", "--mirror", bundle, copy := world.folder / f"restored{number}")
        commits.update(repo.git("-C", copy, "rev-list", "--all").split())
    return commits


def test_every_commit_is_saved_wherever_it_hides(world, back_up):
    repo = world.repo({"a": "1"}, "home/src/work/client/app")
    library = world.repo({"lib": "1"}, "library")
    commits = [world.repo({"b": "1"}, "home/src/work/client/app/build/inner").git("rev-parse", "HEAD")]
    for name in ("kept", "removed"):
        repo.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library.path, name)
        repo.git("-C", name, "commit", "-q", "--allow-empty", "-m", name)
        commits.append(repo.git("-C", name, "rev-parse", "HEAD"))
    repo.git("commit", "-qm", "Add submodules")
    repo.git("rm", "-qf", "removed")
    commits.append(repo.commit({"a": "undone"}))
    repo.git("commit", "-q", "--amend", "-m", "Amended")
    for text in "23":
        write(repo.path, {"a": text})
        repo.git("stash", "-q")
        commits.append(repo.git("rev-parse", "stash"))
    repo.git("worktree", "add", "-q", "--detach", side := world.home / "src/side")
    repo.git("-C", side, "commit", "-q", "--allow-empty", "-m", "On no branch")
    commits.append(repo.git("-C", side, "rev-parse", "HEAD"))
    refs = repo.git("for-each-ref")

    back_up("succeeded")
    bundles = sorted(world.home.glob("src/backups/**/*.bundle"))
    assert len(bundles) == 4 and restored_commits(world, repo) >= set(commits)
    back_up("succeeded")
    assert (sorted(world.home.glob("src/backups/**/*.bundle")), repo.git("for-each-ref")) == (bundles, refs)


def test_what_is_not_saved_is_named(world, back_up):
    repo = world.repo({"a": "1"}, "home/src/app")
    repo.commit({"a": "2"})
    repo.git("clone", "-q", "--depth=1", f"file://{repo.path}", "shallow")
    write(repo.path, {"broken/.git": "", "vendor/x": ""})
    reason = back_up("succeeded")["reason"]
    assert all(
        f"app/{name}: " in world.cli("show", world.json("log")[0]["run"]).stdout for name in ("shallow", "broken")
    )
    assert "Left out: " in reason and "app/vendor: --skip" in reason
    repo.git("-C", "shallow", "commit", "-q", "--allow-empty", "-m", "Mine")
    assert "--unshallow" in back_up("failed")["reason"]


def everything_in(folder):
    """Return each file's content and mode, and the target of each link."""
    paths = (path for path in folder.rglob("*") if path.is_symlink() or path.is_file())
    return {
        str(path.relative_to(folder)): (
            path.readlink() if path.is_symlink() else path.read_bytes(),
            path.lstat().st_mode & 0o100,
        )
        for path in paths
    }


def files_in(folder):
    return {name: file for name, file in everything_in(folder).items() if name.partition("/")[0] != ".git"}


def restore(world, repo, ref="checkout"):
    """Follow the manual, with the newest bundle."""
    bundle = max(world.home.glob(f"src/backups/{repo.path.name}/*.bundle"))
    repo.git("clone", "-q", bundle, copy := world.folder / f"{bundle.stem}-{ref.replace('/', '-')}")
    repo.git("-C", copy, "fetch", "-q", "origin", f"refs/uncommitted/{ref}")
    repo.git("-C", copy, "read-tree", "--reset", "-u", "FETCH_HEAD")
    repo.git("-C", copy, "read-tree", "FETCH_HEAD^")
    return copy


def test_the_days_work_is_restored_and_the_repo_is_not_touched(world, back_up):
    names = ("edited", "both", "deleted", "assumed", "skipped", "now a folder", "run")
    repo = world.repo(dict.fromkeys(names, "old\n"), "home/src/app")
    repo.git("update-index", "--split-index")
    write(repo.path, {"both": "staged\n", "staged": "new\n"})
    repo.git("add", "both", "staged")
    for name in ("deleted", "now a folder"):
        (repo.path / name).unlink()
    write(repo.path, dict.fromkeys(("edited", "both", "assumed", "skipped", "now a folder/é\r\n*", "later"), "new\r\n"))
    (repo.path / "run").chmod(0o755)
    (repo.path / "link").symlink_to("nowhere")
    repo.git("add", "--intent-to-add", "later")
    repo.git("update-index", "--assume-unchanged", "assumed")
    repo.git("update-index", "--skip-worktree", "skipped")
    repo.git("worktree", "add", "-q", "--detach", side := world.folder / "side")
    write(side, {"draft": "outside the sources\n"})
    before = everything_in(repo.path)

    back_up("succeeded")
    assert everything_in(repo.path) == before
    assert files_in(copy := restore(world, repo)) == files_in(repo.path)
    assert repo.git("-C", copy, "diff", "--cached") == repo.git("diff", "--cached") != ""
    assert files_in(restore(world, repo, "worktrees/side")) == files_in(side)
    back_up("succeeded")
    assert len(list(world.home.glob("src/backups/app/*"))) == 1
    write(repo.path, {"later": "again\n"})
    back_up("succeeded")
    assert files_in(restore(world, repo)) == files_in(repo.path)


def test_a_repo_with_no_commit_and_one_in_a_conflict_are_saved(world, back_up):
    new, merging = world.repo({}, "home/src/new"), world.repo({"a": "1\n"}, "home/src/merging")
    write(new.path, {"idea": "1\n"})
    merging.git("switch", "-qc", "other")
    merging.commit({"a": "2\n"})
    merging.git("switch", "-q", "main")
    merging.commit({"a": "3\n"})
    merging.git("merge", "other", check=False)
    back_up("succeeded")
    for repo in (new, merging):
        assert files_in(restore(world, repo)) == files_in(repo.path)
    assert merging.git("status", "--short") == "UU a"


def test_ignored_and_large_files_and_lfs_content_are_named(world):
    files = {".gitignore": ".env\nbuild/\n", ".gitattributes": "*.psd filter=lfs\n", "logo.psd": "a pointer\n"}
    repo = world.repo(files, "home/src/app")
    write(repo.path, {".env": "KEY=1\n", "build/out": "", "dump.sql": "x" * 2000, "vendor/x": "", "note": "kept\n"})
    world.write({"scripts/backup-repos": (PROJECT / "scripts/backup-repos").read_bytes()})
    world.script(["scripts/backup-repos", "--largest", "0.001", "--skip", "*/vendor", "~/src", "~/src/backups"])
    world.run("succeeded")
    story = world.cli("show", world.json("log")[0]["run"]).stdout
    assert all(said in story for said in ("ignored files (.env, build/)", "LFS content (logo.psd)", "(dump.sql)"))
    assert files_in(restore(world, repo)).keys() == {*files, "note"}
