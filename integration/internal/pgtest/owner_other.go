//go:build !unix

package pgtest

import (
	"errors"
	"syscall"
)

const canStart = false

func giveAway(...string) (*syscall.SysProcAttr, error) { return nil, errors.ErrUnsupported }
