// Package gateway tests cmd/toolcontract-gateway as it is deployed: as processes on
// PostgreSQL, and, in gateway.mjs, in front of real MCP servers.
package gateway
