// Package config is the file that holds a cluster's defaults.
package config

// Config holds the defaults. The zero Config gives the built-in ones.
type Config struct{}
