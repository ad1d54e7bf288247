# Playwright's MCP server. Between 0.0.70 and 0.0.75, its tools renamed the argument "ref" to "target".
sources:
  browser:
    mcp:
      command: npx
      args: [--yes, --prefer-offline, '@playwright/mcp@0.0.70', --headless, --isolated, --no-sandbox]
      env: { PLAYWRIGHT_MCP_EXECUTABLE_PATH: '${CHROMIUM}' }
    trustHints: true

consumers:
  shopper: { token: '${SHOPPER_TOKEN}', expose: all, tools: { 'browser.*': ^1 } }
