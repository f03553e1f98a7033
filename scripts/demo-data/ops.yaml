users: { alice: {}, bob: {}, carol: {} }
offers:
  admin/default.hosted-mysql:
    users: { alice: consume, carol: admin, everyone@external: none }
