"""When each remembered name was last seen. Those from before count as seen at the upgrade."""

import time

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("targets", sa.Column("seen_at", sa.Double(), nullable=True))
    op.execute(sa.text("UPDATE targets SET seen_at = :now").bindparams(now=time.time()))
