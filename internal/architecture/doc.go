// Package architecture has only tests. They hold the project to the layout that
// docs/architecture.md describes.
package architecture
