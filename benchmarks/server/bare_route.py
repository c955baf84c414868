"""`stopbox`, with one more route: the least that a webhook could do and still be durable."""

from flask import Blueprint, request
from sqlalchemy import Column, Integer, MetaData, Table

from bot.cli.main import main
from bot.server.wiring import Wiring

SIZES = Table("sizes", MetaData(), Column("size", Integer))


def add_bare_route(wiring: Wiring) -> None:
    database, insert, routes = wiring.store.database, SIZES.insert(), Blueprint("bare", __name__)
    SIZES.create(database.engine)

    @routes.post("/bare")
    def store_one_row() -> tuple[str, int]:
        with database.writing() as connection:
            connection.execute(insert, {"size": len(request.get_data())})
        return "", 202

    wiring.blueprints.append(routes)


if __name__ == "__main__":
    main(obj=[add_bare_route], prog_name="stopbox")
