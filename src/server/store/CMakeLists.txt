paddock_module(USES base chat net protocol stats submission LINKS PostgreSQL::PostgreSQL
               SQLite3::SQLite3)
