- query: Which carrier has order A-1001?
  tools: [orders.get_shipment]
  arguments: { order_id: A-1001 }
- query: What was the total of order A-1002?
  tools: [orders.get_order]
  arguments: { order_id: A-1002 }
- query: Show me all my orders
  tools: [orders.list_orders]
- query: What is the capital of Peru?
  tools: []
