package generate

import "github.com/toolcontract/toolcontract/internal/shape"

// Values is [Arguments] for a value of any type.
func Values(s *shape.Schema, seed uint64) Set { return newGenerator(seed).explore(all{s}, levels) }
