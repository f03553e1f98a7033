users:
  alice@example.com: { access: superuser }
groups:
  analysts: [bob@example.com]
roles:
  operators: [carol@example.com]
clouds:
  aws: { users: { carol@example.com: add-model } }
models:
  alice@example.com/default: { users: { "role:operators": write } }
offers:
  alice@example.com/default.hosted-mysql:
    users: { "group:analysts": consume, dave@example.com: read }
    relations: [bob@example.com]
