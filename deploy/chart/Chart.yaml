apiVersion: v2
name: regrant
description: Keeps access in PostgreSQL, Snowflake and Juju in line with policies, and grants it for a time
type: application
version: 0.1.0
appVersion: 0.1.0
# ValidatingAdmissionPolicy is stable from 1.30. The suffix lets in versions such as 1.30.2-gke.1.
kubeVersion: ">=1.30.0-0"
