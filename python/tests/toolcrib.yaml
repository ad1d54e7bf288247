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
