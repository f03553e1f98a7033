# A role owns things in a shared database, which Snowflake cannot do.
# `regrant convert permifrost` leaves those out, with a note.
version: "1.0"
databases:
  - vendor: { shared: true }
roles:
  - transformer: { owns: { schemas: [vendor.insights], tables: ["vendor.insights.*"] } }
