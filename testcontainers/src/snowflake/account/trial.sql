-- What a new trial account holds, as far as statements can make it. It runs as ACCOUNTADMIN.

CREATE WAREHOUSE compute_wh;
CREATE USER admin TYPE = PERSON DEFAULT_ROLE = accountadmin DEFAULT_WAREHOUSE = compute_wh;

CREATE ROLE snowflake_learning_role;
CREATE DATABASE snowflake_learning_db;
CREATE WAREHOUSE snowflake_learning_wh;
GRANT USAGE, CREATE SCHEMA ON DATABASE snowflake_learning_db TO ROLE snowflake_learning_role;
GRANT USAGE ON WAREHOUSE snowflake_learning_wh TO ROLE snowflake_learning_role;
GRANT ROLE snowflake_learning_role TO ROLE public;

GRANT DATABASE ROLE snowflake.cortex_user, snowflake.copilot_user TO ROLE public;
GRANT APPLICATION ROLE snowflake.public, snowflake."CORTEX-MODEL-ROLE-ALL" TO ROLE public;

CREATE COMPUTE POOL system_compute_pool_cpu;
CREATE COMPUTE POOL system_compute_pool_gpu;
CREATE WAREHOUSE system$streamlit_notebook_wh;
GRANT USAGE ON COMPUTE POOL system_compute_pool_cpu TO ROLE public;
GRANT USAGE ON COMPUTE POOL system_compute_pool_gpu TO ROLE public;
GRANT USAGE ON WAREHOUSE system$streamlit_notebook_wh TO ROLE public;

CREATE DATABASE snowflake_sample_data FROM SHARE sfc_samples.sample_data;
GRANT IMPORTED PRIVILEGES ON DATABASE snowflake_sample_data TO ROLE public;

GRANT BIND SERVICE ENDPOINT, USE AI FUNCTIONS, VIEW LINEAGE, EXECUTE AGENT TASK,
    MANAGE ARTIFACT PUBLICATION ON ACCOUNT TO ROLE public;
