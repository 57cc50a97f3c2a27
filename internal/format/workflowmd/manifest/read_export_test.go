package manifest

// Data lets a test hand a tree to a schema.
var Data = data
