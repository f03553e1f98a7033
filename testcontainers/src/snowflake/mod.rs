//! A Snowflake account simulator.
