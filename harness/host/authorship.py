"""Make commits as the person makes their own: in their name, and with their signature."""

import os
from collections.abc import Mapping

from msgspec import Struct
from msgspec.structs import replace

from harness.errors import HarnessError
from harness.host.git import Git, GitError
from harness.host.repo import Repo


class Commit(Struct, frozen=True):
    id: str
    parents: list[str]
    author: Mapping[str, str]
    """The variables that give another commit the same author."""
    message: str


async def commits_between(git: Git, before: str, after: str) -> list[Commit]:
    """Return the commits that `after` has and `before` lacks, parents first."""
    layout = ("-z", "--no-show-signature", "--encoding=UTF-8", "--date=raw", "--format=%H%n%P%n%an%n%ae%n%ad%n%B")
    commits = []
    for record in await git.fields("log", "--reverse", "--topo-order", *layout, f"{before}..{after}", "--"):
        its_id, parents, name, email, date, message = record.split("\n", 5)
        author = {"GIT_AUTHOR_NAME": name, "GIT_AUTHOR_EMAIL": email, "GIT_AUTHOR_DATE": date}
        commits.append(Commit(its_id, parents.split(), author, message))
    return commits


class Author(Struct, frozen=True):
    """Who makes a commit that the person has decided on. Where git has not been told who they are, the harness does."""

    git: Git
    signs: bool

    @classmethod
    async def of(cls, repo: Repo) -> "Author":
        async def is_on(key: str) -> bool:
            return (await repo.git.attempt("config", "--type=bool", key)).stdout.strip() == b"true"

        person, signs = replace(repo.git, as_the_person=True), await is_on("commit.gpgsign")
        without_guessing = replace(person, settings=(*person.settings, "user.useConfigOnly=true"))
        is_known = (await without_guessing.attempt("var", "GIT_AUTHOR_IDENT")).code == 0
        return cls(person if is_known or signs or await is_on("user.useConfigOnly") else repo.git, signs)

    @property
    def is_the_person(self) -> bool:
        return self.git.as_the_person

    async def identity(self) -> tuple[str, str]:
        """Return the name and the email address."""
        name, _, rest = (await self._try("var", "GIT_AUTHOR_IDENT")).partition(" <")
        return name, rest.partition(">")[0]

    async def remake(self, commit: Commit, keeps_its_author: bool = False) -> str:
        """Return a new commit of the same tree, with the parents and the message that `commit` states."""
        links = [word for parent in commit.parents for word in ("-p", parent)]
        settings = (*self.git.settings, "i18n.commitEncoding=UTF-8")
        git = replace(self.git.with_env(**commit.author) if keeps_its_author else self.git, settings=settings)
        options = ["-S"] if self.signs else []
        tree, message = f"{commit.id}^{{tree}}", os.fsencode(commit.message)
        return await replace(self, git=git)._try("commit-tree", *options, tree, *links, stdin=message)

    async def _try(self, *args: str, stdin: bytes = b"") -> str:
        try:
            return await self.git.text(*args, stdin=stdin)
        except GitError as error:
            how = "signed, as commit.gpgsign asks" if self.signs else "made in your name"
            advice = "Check git's user.name and user.email"
            if self.signs:
                advice += ", and unlock your key in ssh-agent or gpg-agent, since git cannot ask for it here"
            raise HarnessError(f"the commit could not be {how}. Nothing was changed. {advice}.\n{error}") from None
