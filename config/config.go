// Package config is the file that holds a cluster's defaults.
package config

// Config holds the defaults. The zero Config gives the built-in ones.
type Config struct {
	Defaults Defaults `yaml:"defaults"`
	// GraceCeiling is the duration above which a grace period is warned of. The default is 600s.
	GraceCeiling string `yaml:"graceCeiling"`
	// HelpURL is a link to the platform team's own page. Every denial ends with it.
	HelpURL string `yaml:"helpURL"`
}

// Defaults are the last source of the annotations with the same names, and are written like them.
// An empty string or a nil list is not set.
type Defaults struct {
	Mode       string   `yaml:"mode"`
	DeregDelay string   `yaml:"deregDelay"`
	DrainP99   string   `yaml:"drainP99"`
	Margin     string   `yaml:"margin"`
	Buffer     string   `yaml:"buffer"`
	Sidecars   []string `yaml:"sidecars"`
	Ignore     []string `yaml:"ignore"`
	Traffic    string   `yaml:"traffic"`
	Witness    string   `yaml:"witness"`
}
