users:
  alice: {}
  bob: {}
  carol: {}
  dave: {}
clouds:
  aws: { users: { admin: admin, carol: add-model } }
models:
  admin/default: { users: { carol: write } }
offers:
  admin/default.hosted-mysql:
    users: { alice: admin, bob: consume, dave: read }
    relations: [bob]
