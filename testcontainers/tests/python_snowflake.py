"""Uses the simulator on the given port through Snowflake's own connector.

Prints what it was told, as JSON.
"""

import json
import os
import sys

# Otherwise the connector probes the metadata addresses of cloud providers.
os.environ["SNOWFLAKE_DISABLE_PLATFORM_DETECTION"] = "true"

import snowflake.connector

connection = snowflake.connector.connect(
    account="acme",
    user="ci",
    password="any",
    role="accountadmin",
    host="127.0.0.1",
    port=int(sys.argv[1]),
    protocol="http",
    login_timeout=20,
    session_parameters={"ROWS_PER_RESULTSET": 0},
)
seen = {}
with connection, connection.cursor(snowflake.connector.DictCursor) as cursor:
    seen["role"] = cursor.execute("SELECT CURRENT_ROLE() AS role").fetchone()["ROLE"]
    cursor.execute("CREATE ROLE reader")
    cursor.execute("GRANT SELECT ON ALL TABLES IN SCHEMA db.s TO ROLE reader")
    cursor.execute("REVOKE SELECT ON TABLE db.s.b FROM ROLE reader")
    rows = cursor.execute("SHOW GRANTS TO ROLE reader").fetchall()
    seen["grants"] = sorted(f"{row['privilege']} {row['name']}" for row in rows)
    seen["created_on"] = type(rows[0]["created_on"]).__name__
    try:
        cursor.execute("GRANT ROLE nobody TO ROLE reader")
    except snowflake.connector.ProgrammingError as error:
        seen["error"] = error.errno
json.dump(seen, sys.stdout)
