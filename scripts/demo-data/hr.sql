CREATE SCHEMA hr;
CREATE TABLE hr.employees (name text, team text, salary int);
CREATE VIEW public.staff AS SELECT name, team FROM hr.employees;
CREATE VIEW public.pay_review AS SELECT name, salary FROM hr.employees;
