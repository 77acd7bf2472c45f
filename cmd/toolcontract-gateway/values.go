package main

import (
	"encoding/base64"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/toolcontract/toolcontract/sideeffect"
)

// This file has the kinds of value in the configuration. No fault repeats a value that may be a secret.

// badValue returns a fault of the type after which the decoder goes on to find more.
func badValue(node *yaml.Node, format string, args ...any) error {
	return &yaml.TypeError{Errors: []string{fmt.Sprintf("line %d: ", node.Line) + fmt.Sprintf(format, args...)}}
}

var variable = regexp.MustCompile(`\$\{[A-Za-z_][A-Za-z0-9_]*\}`)

// text is a string in which each ${NAME} is replaced by that variable of the environment.
type text string

func (t *text) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind != yaml.ScalarNode {
		return badValue(node, "give one string")
	}
	if strings.Contains(variable.ReplaceAllString(node.Value, ""), "${") {
		return badValue(node, "write a variable as ${NAME}, with letters, digits and underscores")
	}
	var fault error
	*t = text(variable.ReplaceAllStringFunc(node.Value, func(reference string) string {
		// A variable that was filled from a file often ends in a newline.
		value := strings.TrimSpace(os.Getenv(strings.Trim(reference, "${}")))
		if value == "" {
			fault = badValue(node, "%s is not set in the environment", reference)
		}
		return value
	}))
	return fault
}

// fixedValue is the value of an argument: a text, or else any JSON value as it is written.
type fixedValue struct{ value any }

func (f *fixedValue) UnmarshalYAML(node *yaml.Node) error {
	if node.Tag != "!!str" && node.Tag != "!!timestamp" {
		return node.Decode(&f.value)
	}
	var expanded text
	err := expanded.UnmarshalYAML(node)
	f.value = string(expanded)
	return err
}

// secret is a text that comes wholly from the environment.
type secret string

func (s *secret) UnmarshalYAML(node *yaml.Node) error {
	if variable.FindString(node.Value) != node.Value {
		return badValue(node, `this is a secret, so put it in the environment, and write "${NAME}" here`)
	}
	return (*text)(s).UnmarshalYAML(node)
}

// key is a secret of 32 bytes, in base64.
type key [32]byte

func (k *key) UnmarshalYAML(node *yaml.Node) error {
	var encoded secret
	if err := encoded.UnmarshalYAML(node); err != nil {
		return err
	}
	decoded, err := base64.StdEncoding.DecodeString(string(encoded))
	if err != nil || len(decoded) != len(k) {
		return badValue(node, "%s must hold 32 bytes in base64, as from: openssl rand -base64 32", node.Value)
	}
	*k = key(decoded)
	return nil
}

// positive is a whole number in decimal. YAML's own rules would read 1.500 as 1, and 0100 as 64.
type positive int64

func (p *positive) UnmarshalYAML(node *yaml.Node) error {
	n, err := strconv.ParseInt(strings.ReplaceAll(node.Value, "_", ""), 10, 64)
	if err != nil || n <= 0 {
		return badValue(node, "%q must be a whole number above zero, such as 1500", node.Value)
	}
	*p = positive(n)
	return nil
}

type duration time.Duration

func (d *duration) UnmarshalYAML(node *yaml.Node) error {
	parsed, err := time.ParseDuration(node.Value)
	if err != nil || parsed <= 0 {
		return badValue(node, "%q must be a time above zero, such as 30s, 15m or 24h", node.Value)
	}
	*d = duration(parsed)
	return nil
}

type class sideeffect.Class

func (c *class) UnmarshalYAML(node *yaml.Node) error {
	if (*sideeffect.Class)(c).UnmarshalText([]byte(node.Value)) != nil {
		return badValue(node, "%q must be read_only, reversible or irreversible", node.Value)
	}
	return nil
}

type consent sideeffect.Consent

func (c *consent) UnmarshalYAML(node *yaml.Node) error {
	if (*sideeffect.Consent)(c).UnmarshalText([]byte(node.Value)) != nil {
		return badValue(node, "%q must be none, confirmation or approval", node.Value)
	}
	return nil
}

type pattern struct{ *regexp.Regexp }

func (p *pattern) UnmarshalYAML(node *yaml.Node) (err error) {
	if node.Kind != yaml.ScalarNode {
		return badValue(node, "give one regular expression, in single quotes")
	}
	if p.Regexp, err = regexp.Compile(node.Value); err != nil {
		return badValue(node, "%v", err)
	}
	return nil
}
