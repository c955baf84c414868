"""Uploads as they wait for a worker, and their answers."""

from sqlalchemy import select, update

from bot.basics.refs import Job
from bot.migration.upload import Answer, Submission
from bot.store.connection import Database, encode
from bot.store.jobs import Jobs
from bot.store.tables import uploads


class Uploads:
    def __init__(self, database: Database, jobs: Jobs) -> None:
        self._database = database
        self._jobs = jobs

    def add(self, submission: Submission) -> None:
        """Marks its job in the same transaction. The first submission with an id stays as it is."""
        row = {"key": submission.id, "at": self._database.clock, "value": encode(submission)}
        with self._database.writing() as connection:
            connection.execute(self._database.insert(uploads).values(row).on_conflict_do_nothing())
            self._jobs.mark_in(connection, {Job("upload", submission.repo, submission.id): None})
        self._jobs.on_mark(0)

    def get(self, upload_id: str) -> Submission | None:
        return self._database.value(select(uploads.c.value).where(uploads.c.key == upload_id), Submission)

    def answer(self, upload_id: str, answer: Answer) -> None:
        self._database.change(update(uploads).where(uploads.c.key == upload_id).values(answer=encode(answer)))

    def answer_of(self, upload_id: str) -> Answer | None:
        return self._database.value(select(uploads.c.answer).where(uploads.c.key == upload_id), Answer)
