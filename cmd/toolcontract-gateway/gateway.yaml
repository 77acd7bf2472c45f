# toolcontract-gateway -config gateway.yaml
# README.md explains every setting. "${NAME}" is a variable of the environment.
listen: 127.0.0.1:8400

database:
  sqlite: gateway.db
  keys: ["${DATABASE_KEY}"] # openssl rand -base64 32

# Only the tools that are listed here are served, each as <upstream>_<tool>.
upstreams:
  files:
    command: [npx, --yes, "@modelcontextprotocol/server-filesystem@2026.8.31", .]
    tools:
      list_directory: {class: read_only}
  desk:
    url: https://desk.example.com/mcp
    headers: {Authorization: "Bearer ${DESK_TOKEN}"}
    user_header: X-User
    tools:
      read_ticket: {class: read_only}
      forward_ticket:
        class: reversible
        targets: [to]
        known_targets: {mail_domains: [example.com]}
      refund:
        class: irreversible
        identity: [order]
        secrets: [card]
        charges: [{budget: refunds, argument: cents}]

budgets:
  refunds: {per: user, limit: 50000, window: 24h}

roles:
  support:
    tools: ["desk_*"]
    searchable: ["files_*"]

# A token is for an MCP client, at /mcp. A password is for the console, at /console/.
users:
  ann: {role: support, token: "${ANN_TOKEN}"}
  bob: {password: "${BOB_PASSWORD}", scopes: ["approve:desk_*", "resolve:*", "pause:*", "audit:*"]}
