module github.com/toolcontract/toolcontract/adapter/openapitool

go 1.26.0

require (
	github.com/go-json-experiment/json v1.27.2
	github.com/google/uuid v1.6.0
	github.com/toolcontract/toolcontract v0.0.0-00010101000000-000000000000
	github.com/stretchr/testify v1.12.1
	go.yaml.in/yaml/v3 v3.0.6
	golang.org/x/text v0.45.0
)

require (
	github.com/dlclark/regexp2/v2 v2.13.3 // indirect
	github.com/kljensen/snowball v0.10.0 // indirect
	github.com/santhosh-tekuri/jsonschema/v6 v6.0.3 // indirect
	github.com/tidwall/btree v1.8.2 // indirect
	golang.org/x/image v0.49.0 // indirect
	golang.org/x/sync v0.25.0 // indirect
)

// The version above is the lowest there is, so that whichever one a program asks for is chosen.
replace github.com/toolcontract/toolcontract => ../../
