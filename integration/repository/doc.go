// Package repository holds the tests of the repository itself: its layout and its manual.
package repository
