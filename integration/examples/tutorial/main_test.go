package main

func Example() {
	main()
	// Output:
	// approval_required
	// Refund 40 euros for order A-17
	// outcome_unknown
	// "refunded"
	// refunds made: 1
}
