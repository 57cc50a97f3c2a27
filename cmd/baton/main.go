// Baton runs agents, commands and approvals as durable workflows.
package main

import (
	"os"

	"github.com/baton/baton/internal/cli"
)

func main() { os.Exit(cli.Main()) }
