-- The estate that the stored snapshots were read from. It is created in the database `shop`.
-- The login `admin` has CREATEROLE and owns that database, as on a managed service.
SET ROLE admin;

CREATE ROLE migrator LOGIN;
CREATE ROLE reporting;
CREATE ROLE auditors;
CREATE ROLE contractors;
CREATE ROLE ann LOGIN IN ROLE reporting, contractors;
CREATE ROLE bob LOGIN IN ROLE reporting;
CREATE ROLE etl LOGIN CONNECTION LIMIT 5 PASSWORD 'etl-password';
CREATE ROLE api LOGIN PASSWORD 'old-api-password';
CREATE ROLE old_job LOGIN;
GRANT migrator, old_job TO admin;
ALTER ROLE etl SET work_mem = '8MB';

CREATE SCHEMA sales AUTHORIZATION migrator;
CREATE SCHEMA hr AUTHORIZATION migrator;
CREATE SCHEMA scratch AUTHORIZATION old_job;

SET ROLE migrator;
CREATE TABLE sales.orders (id serial PRIMARY KEY, tenant text, total numeric);
CREATE TABLE sales.events (year int, tenant text) PARTITION BY LIST (year);
CREATE TABLE sales.events_2030 PARTITION OF sales.events FOR VALUES IN (2030);
ALTER TABLE sales.events ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON sales.events USING (tenant = current_user);
CREATE POLICY recent ON sales.events AS RESTRICTIVE TO contractors USING (year > 2029);
CREATE POLICY nightly ON sales.events TO old_job USING (true);
CREATE VIEW sales.totals AS SELECT tenant, sum(total) FROM sales.orders GROUP BY tenant;
CREATE FUNCTION sales.refresh(days int, note text) RETURNS int SECURITY DEFINER LANGUAGE sql
    AS 'SELECT 1';
CREATE TYPE sales.status AS ENUM ('open', 'paid');
CREATE TABLE hr.staff (id int, team text, salary numeric);

GRANT USAGE ON SCHEMA sales, hr TO reporting, bob;
GRANT SELECT ON sales.events, hr.staff TO reporting;
GRANT SELECT (id, team) ON hr.staff TO auditors;
GRANT SELECT, UPDATE ON sales.orders TO bob WITH GRANT OPTION;
ALTER DEFAULT PRIVILEGES IN SCHEMA hr GRANT SELECT ON TABLES TO reporting;

-- A grant that depends on a grant option.
SET ROLE bob;
GRANT SELECT ON sales.orders TO ann;

SET ROLE old_job;
CREATE TABLE scratch.loads (id int);
CREATE COLLATION scratch.bytewise FROM "C";

RESET ROLE;
ALTER ROLE api SET "App.Tenant" = 'acme';
ALTER ROLE api SET app.jwt_secret = 'signing-secret';
CREATE TABLE public.ledger (id int);
