apiVersion: v2
name: toolcrib
description: A versioned tool registry and MCP gateway for AI agents, on PostgreSQL.
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: '>=1.25.0-0'
