CREATE ROLE alice LOGIN;
CREATE ROLE bob LOGIN;
CREATE TABLE public.t1 (id int);
CREATE TABLE public.t2 (id int);
CREATE SCHEMA sales;
SELECT format('CREATE TABLE sales.orders_%s (id int)', month_number) FROM generate_series(1, 12) month_number \gexec

-- Somebody once gave the loader too much.
CREATE ROLE etl;
GRANT USAGE ON SCHEMA sales TO etl;
GRANT INSERT, DELETE ON ALL TABLES IN SCHEMA sales TO etl;
