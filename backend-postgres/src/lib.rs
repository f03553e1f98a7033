//! The PostgreSQL backend of regrant.

#![allow(dead_code)]

mod connect;
mod password;
