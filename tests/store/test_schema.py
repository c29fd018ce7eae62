from channels_core.store import open_database
from channels_core.store.schema import TABLES

COLUMNS = {
    "sqlite": """SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c
        WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite%'""",
    "postgresql": """SELECT table_name, column_name FROM information_schema.columns
        WHERE table_schema = 'agent_channels'""",
}


async def test_every_migrated_table_says_whose_it_is_and_how_long_it_lives(database):
    db, migrated = open_database(database), {}
    async with db.connect():
        for table, column in await db.execute(COLUMNS[database.partition(":")[0]]):
            migrated.setdefault(table, set()).add(column)
    del migrated["agent_channels_version"]

    dependents = {each.table for table in TABLES for each in table.dependents}
    assert set(migrated) == {table.name for table in TABLES} | dependents
    for table in TABLES:
        assert table.owner or table.lives or table.kept, (
            f"Nothing would ever delete from {table.name}."
        )
        assert ("conversation" in migrated[table.name]) <= (table.owner == "conversation")
        assert ("speaker" in migrated[table.name]) <= (table.speaker == "speaker")
