package field_test

import (
	"fmt"

	"playtap/dissector/field"
)

func ExampleLayout_Values() {
	layout := field.Layout{Name: "HELLO", Fields: []field.Spec{
		{Name: "version", Size: 4, Kind: field.Version},
		{Name: "length", Size: 1, Role: field.Length},
		{Name: "name", Size: field.Counted, Kind: field.Latin1},
	}}
	for value := range layout.Values([]byte("\x00\x01\x02\x03\x03Zo\xeb")) {
		fmt.Println(value.Offset, value.Name, value)
	}
	// Output:
	// 0 version 1.2.3
	// 4 length 3
	// 5 name Zoë
}
