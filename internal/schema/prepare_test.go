package schema

const orderSchema = `{"type":"object","additionalProperties":false,"required":["lines"],"properties":{
	"lines":{"type":"array","items":{"$ref":"#/$defs/line"}},
	"rush":{"type":"boolean","default":false}},
	"$defs":{"line":{"type":"object","additionalProperties":false,"required":["sku","qty"],"properties":{
		"sku":{"type":"string"},"qty":{"type":"integer","minimum":1},"note":{"type":"string"}}}}}`
