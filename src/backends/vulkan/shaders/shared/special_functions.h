// What special.comp computes. C++ and GLSL both read this file.

// Of x, and an order that is 0 or 1.
const int kBesselJ = 0;
const int kBesselY = 1;
const int kBesselI = 2;
const int kScaledBesselI = 3;
const int kBesselK = 4;
const int kScaledBesselK = 5;

const int kAiryAi = 6;
/// Of x, and an order.
const int kPolygamma = 7;
const int kZeta = 8;
const int kLowerGammaRatio = 9;
const int kUpperGammaRatio = 10;

// Of x, and a degree.
const int kChebyshevT = 11;
const int kChebyshevU = 12;
const int kChebyshevV = 13;
const int kChebyshevW = 14;
const int kHermiteH = 15;
const int kHermiteHe = 16;
const int kLaguerre = 17;
const int kLegendre = 18;
