# The config of every node in compose.yaml. Add your sources here.
consumers:
  agent:
    token: ${AGENT_TOKEN}
    tools: { '*': latest-stable }
    expose: search
