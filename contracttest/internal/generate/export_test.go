package generate

import "github.com/toolcontract/toolcontract/internal/testkit/compiled"

// Values is [Arguments] for a value of any type.
func Values(s *compiled.Schema, seed uint64) Set { return newGenerator(seed).explore(all{s}, levels) }
