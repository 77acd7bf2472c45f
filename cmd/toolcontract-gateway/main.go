// Command toolcontract-gateway puts roles, approvals, budgets and a console in front of
// MCP servers and OpenAPI services. It turns one configuration file into contracts, and
// leaves every decision about a call to the Executor.
//
// Usage:
//
//	toolcontract-gateway [-config gateway.yaml] [-check | -reencrypt]
//
// The file gateway.yaml is a sample, and README.md explains every setting.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
)

func main() {
	file := flag.String("config", "gateway.yaml", "the configuration `file`")
	onlyCheck := flag.Bool("check", false, "check the file against its upstreams, list the tools, and exit")
	onlyReencrypt := flag.Bool("reencrypt", false, "put every row of the database under the first key, and exit")
	flag.Parse()
	if flag.NArg() > 0 || *onlyCheck && *onlyReencrypt {
		flag.Usage()
		os.Exit(2)
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	c, err := loadConfig(*file)
	switch {
	case err != nil:
	case *onlyCheck:
		err = check(ctx, c, os.Stdout)
	case *onlyReencrypt:
		err = reencrypt(ctx, c, os.Stdout)
	default:
		err = serve(ctx, c, os.Stdout)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "toolcontract-gateway:", err)
		os.Exit(1)
	}
}
