# Three deployments of one service. The first is released, and the others are held.
# The service keeps nothing for its user, so all users can share one process of each.
sources:
  orders:
    mcp: { command: node, args: [orders.js, 1.0.0], perCaller: false }
    version: 1.0.0
    trustHints: true
  orders-faulty:
    mcp: { command: node, args: [orders.js, 1.1.0], perCaller: false }
    namespace: orders
    version: 1.1.0
    trustHints: true
  orders-fixed:
    mcp: { command: node, args: [orders.js, 1.1.1], perCaller: false }
    namespace: orders
    version: 1.1.1
    trustHints: true

consumers:
  support: { asserts: [subject], tools: { 'orders.*': ^1.0.0 } }
  staff: { asserts: [subject], tools: { 'orders.*': canary } }

recording:
  - { tools: ['orders.*'], sample: 0.5, keep: 1h }

# Short steps, and patience with processes that have only just started.
rollouts: { minCalls: 40, gates: { latency: 10 } }
