sources:
  shop:
    mcp: { command: node, args: [shop.js], perCaller: false }
consumers:
  agent:
    token: agent-token-for-tests
    asserts: [subject]
    tools: { 'shop.*': '*' }
    stages: { reading: [shop.track] }
policies:
  - { tools: [shop.track], bind: { user: caller.subject } }
  - { tools: [shop.pay], approve: 'args.amount > 10.0 && args.amount <= 1000.0', by: user }
  - { tools: [shop.pay], approve: 'args.amount > 1000.0', by: operator }
