package main

import (
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

// The scripts ask the binary, so they never go stale. Where it offers nothing,
// they complete file names.
var completionScripts = map[string]string{
	"bash": `_klaxon() {
	local IFS=$'\n'
	COMPREPLY=($("$1" complete -- "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null | cut -f1))
}
complete -o default -F _klaxon klaxon
`,
	"zsh": `#compdef klaxon
_klaxon() {
	local -a offers
	offers=(${(f)"$(${words[1]} complete -- "${(@)words[2,CURRENT]}" 2>/dev/null)"})
	offers=(${offers/$'\t'/:})
	if (( $#offers )); then _describe klaxon offers; else _files; fi
}
if [[ $funcstack[1] == _klaxon ]]; then _klaxon "$@"; else compdef _klaxon klaxon; fi
`,
	"fish": `function __klaxon_offers
	set -l words (commandline -opc)
	set -l current (commandline -ct)
	klaxon complete -- $words[2..] "$current" 2>/dev/null
end
complete -c klaxon -n '__klaxon_offers | string length -q' -f -a '(__klaxon_offers)'
`,
}

type completionCommand struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

func (*completionCommand) Help() string {
	return "    source <(klaxon completion bash)     # or zsh\n    klaxon completion fish | source"
}

func (c *completionCommand) Run(env *environment) error { //nolint:unparam // kong wants an error
	env.stdout.Printf("%s", completionScripts[c.Shell])
	return nil
}

// completeCommand is what the scripts call, with the words up to the cursor.
type completeCommand struct {
	Words []string `arg:"" optional:""`
}

func (c *completeCommand) Run(parsed *kong.Context, env *environment) error { //nolint:unparam // kong wants an error
	for _, offer := range complete(parsed.Model.Node, c.Words) {
		env.stdout.Printf("%s\t%s\n", offer.word, offer.help)
	}
	return nil
}

type offer struct{ word, help string }

// complete returns what the last of the words may become.
func complete(command *kong.Node, words []string) []offer {
	if len(words) == 0 {
		words = []string{""}
	}
	var awaited *kong.Flag // the flag whose value comes next
	for _, word := range words[:len(words)-1] {
		switch {
		case awaited != nil && word == "=": // bash splits --flag=value into three words
		case awaited != nil:
			awaited = nil
		case strings.HasPrefix(word, "-"):
			flags := flagsOf(command)
			if i := slices.IndexFunc(flags, func(f *kong.Flag) bool { return "--"+f.Name == word && !f.IsBool() }); i >= 0 {
				awaited = flags[i]
			}
		default:
			if i := slices.IndexFunc(command.Children, func(child *kong.Node) bool { return child.Name == word }); i >= 0 {
				command = command.Children[i]
			}
		}
	}
	var offers []offer
	typed := words[len(words)-1]
	switch {
	case awaited != nil:
		offers = choicesOf(awaited.Value)
	case strings.HasPrefix(typed, "-"):
		for _, flag := range flagsOf(command) {
			offers = append(offers, offer{"--" + flag.Name, flag.Help})
		}
	case len(command.Positional) > 0:
		offers = choicesOf(command.Positional[0])
	default:
		for _, child := range command.Children {
			if !child.Hidden {
				offers = append(offers, offer{child.Name, child.Help})
			}
		}
	}
	return slices.DeleteFunc(offers, func(o offer) bool { return !strings.HasPrefix(o.word, typed) })
}

// flagsOf includes the flags that a command inherits.
func flagsOf(command *kong.Node) []*kong.Flag { return slices.Concat(command.AllFlags(true)...) }

func choicesOf(value *kong.Value) (offers []offer) {
	for _, choice := range value.EnumSlice() {
		if choice != "" {
			offers = append(offers, offer{word: choice})
		}
	}
	return offers
}
