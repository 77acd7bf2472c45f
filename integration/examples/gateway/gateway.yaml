# go run ./integration/examples/gateway -config integration/examples/gateway/gateway.yaml
# The gateway reads this file again when it changes. Only listen and database need a restart.
listen: 127.0.0.1:8400
database: gateway.db

# The console is at /console/. Sign in as "approver", with the password in this variable.
password_env: APPROVER_PASSWORD

# Only the tools that are listed here are served, each as <upstream>_<tool>.
upstreams:
  files:
    command: [npx, --yes, "@modelcontextprotocol/server-filesystem", "./workspace"]
    trust_results: false # The default: its results may hold outsiders' text.
    tools:
      read_text_file: {class: read_only}
      list_directory: {class: read_only}
      search_files: {class: read_only}
      write_file: {class: reversible, consent: approval, overwrites: true}
      edit_file: {class: irreversible}
  memory:
    command: [npx, --yes, "@modelcontextprotocol/server-memory"]
    tools:
      search_nodes: {class: read_only}
      create_entities: {class: reversible, consent: none}
      delete_entities: {class: irreversible}

# A client connects to /mcp, with the bearer token of its role.
roles:
  assistant:
    token_env: ASSISTANT_TOKEN
    tools: [files_read_text_file]
    searchable: ["files_*", "memory_*"]
