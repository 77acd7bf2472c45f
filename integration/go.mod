module github.com/toolcontract/toolcontract/integration

go 1.26.0

require github.com/toolcontract/toolcontract v0.0.0

replace github.com/toolcontract/toolcontract => ../
