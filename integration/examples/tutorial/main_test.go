package main

func Example() {
	main()
	// Output:
	// approval_required
	// Refund 40 euros for order A-17
	// outcome_unknown
	// {"number":1}
	// refunds made: 1
}
